# What every Tiltfile here does: build demos with cargo, serve them, and do so again after an edit.

analytics_settings(False)
version_settings(check_updates=False)
docker_prune_settings(disable=True)

# Only while this file loads is a path relative to it.
_ROOT = os.path.abspath('..')
_LOOPBACK = '127.0.0.1'
_WORKERS = ['worker-1', 'worker-2']
_MORE_FLAGS = {'audit': ['--files', '.']}

def serve(names):
    """Serves these packages of demos/, on consecutive ports. Options follow `tilt up --`."""
    config.define_string('http-port', usage='the first HTTP port (4000)')
    config.define_string('bolt-port', usage='the first Bolt port (7687)')
    config.define_string('grpc-port', usage='the first gRPC port (6380)')
    config.define_string('profile', usage="cargo's profile (release)")
    config.define_string('data', usage='where the data folders go (.cypherflow)')
    config.define_bool('cluster', usage='run one demo as NATS, an engine and two workers')
    config.define_string('nats-port', usage='the port of NATS (4222)')
    config.define_string_list('cargo', usage='one more argument for `cargo build`')
    config.define_string_list('only', args=True)
    options = config.parse()
    only, data = options.get('only', []), options.get('data', '.cypherflow')
    joining = []
    if options.get('cluster', False):
        if len(only) > 1 or (only and only[0] not in names):
            fail('--cluster takes one of these demos: ' + ', '.join(names))
        names = only or names[:1]
        joining = ['--nats', _nats(int(options.get('nats-port', '4222')), data)]
    else:
        config.set_enabled_resources(only)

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
                '--data', os.path.join(data, name + ('@cypherflow' if joining else '')),
            ] + _MORE_FLAGS.get(name, []) + (joining + ['--member', 'engine'] if joining else []),
            resource_deps=['nats'] if joining else [],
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
        for worker in _WORKERS if joining else []:
            local_resource(
                worker,
                serve_cmd=[os.path.join(programs, name), 'worker', '--member', worker] + joining,
                serve_dir=_ROOT,
                # The engine's resource builds the program.
                resource_deps=[name],
                deps=[os.path.join(programs, name)],
                labels=['cluster'],
            )

def _nats(port, data):
    """Starts a NATS server, and returns its address."""
    find = 'PATH="$PATH:/usr/sbin" command -v nats-server || true'
    program = str(local(find, quiet=True, echo_off=True)).strip()
    if not program:
        fail('--cluster needs `nats-server` on the PATH')
    local_resource(
        'nats',
        serve_cmd=[
            program, '--jetstream', '--store_dir', os.path.join(data, 'nats'),
            '--addr', _LOOPBACK, '--port', str(port),
        ],
        serve_dir=_ROOT,
        readiness_probe=probe(period_secs=1, tcp_socket=tcp_socket_action(port, host=_LOOPBACK)),
        labels=['cluster'],
    )
    return 'nats://%s:%d' % (_LOOPBACK, port)

def _output_folder(profile):
    """Asks cargo, which knows of CARGO_TARGET_DIR and of its own configuration files."""
    ask = ['cargo', 'metadata', '--no-deps', '--format-version', '1']
    target = decode_json(local(ask, dir=_ROOT, quiet=True, echo_off=True))['target_directory']
    return os.path.join(target, {'dev': 'debug', 'test': 'debug', 'bench': 'release'}.get(profile, profile))
