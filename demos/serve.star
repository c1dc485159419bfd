# What every Tiltfile here does: build demos with cargo, serve them, and do so again after an edit.

analytics_settings(False)
version_settings(check_updates=False)
docker_prune_settings(disable=True)

# Only while this file loads is a path relative to it.
_ROOT = os.path.abspath('..')
_LOOPBACK = '127.0.0.1'
_MORE_FLAGS = {'audit': ['--files', '.']}

def serve(names):
    """Serves these packages of demos/, on consecutive ports. Options follow `tilt up --`."""
    config.define_string('http-port', usage='the first HTTP port (4000)')
    config.define_string('bolt-port', usage='the first Bolt port (7687)')
    config.define_string('grpc-port', usage='the first gRPC port (6380)')
    config.define_string('profile', usage="cargo's profile (release)")
    config.define_string('data', usage='where the data folders go (.cypherflow)')
    config.define_string_list('cargo', usage='one more argument for `cargo build`')
    config.define_string_list('only', args=True)
    options = config.parse()
    config.set_enabled_resources(options.get('only', []))

    profile = options.get('profile', 'release')
    build = ['cargo', 'build', '--profile', profile] + options.get('cargo', [])
    programs = _output_folder(profile)
    for place, name in enumerate(names):
        http = int(options.get('http-port', '4000')) + place
        bolt = int(options.get('bolt-port', '7687')) + place
        grpc = int(options.get('grpc-port', '6380')) + place
        sources = [os.path.join(_ROOT, 'crates'), os.path.join(_ROOT, 'demos', name)]
        local_resource(
            name,
            cmd=build + ['--package', name, '--bin', name],
            dir=_ROOT,
            serve_cmd=[
                os.path.join(programs, name), 'serve',
                '--http', '%s:%d' % (_LOOPBACK, http),
                '--bolt', '%s:%d' % (_LOOPBACK, bolt),
                '--grpc', '%s:%d' % (_LOOPBACK, grpc),
                '--data', os.path.join(options.get('data', '.cypherflow'), name),
            ] + _MORE_FLAGS.get(name, []),
            serve_dir=_ROOT,
            deps=sources + [os.path.join(_ROOT, 'Cargo.toml'), os.path.join(_ROOT, 'Cargo.lock')],
            ignore=[
                os.path.join(folder, '**', unbuilt)
                for folder in sources
                for unbuilt in ['target', '.cypherflow', 'tests']
            ],
            readiness_probe=probe(
                period_secs=1,
                http_get=http_get_action(host=_LOOPBACK, port=http, path='/healthz'),
            ),
            links=[
                link('http://localhost:%d' % http, name),
                link('http://localhost:%d/openapi.json' % http, 'OpenAPI'),
                link('bolt://localhost:%d' % bolt),
            ],
            labels=['demos'],
        )

def _output_folder(profile):
    """Asks cargo, which knows of CARGO_TARGET_DIR and of its own configuration files."""
    ask = ['cargo', 'metadata', '--no-deps', '--format-version', '1']
    target = decode_json(local(ask, dir=_ROOT, quiet=True, echo_off=True))['target_directory']
    return os.path.join(target, {'dev': 'debug', 'test': 'debug', 'bench': 'release'}.get(profile, profile))
