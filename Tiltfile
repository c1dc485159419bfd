# `tilt up` serves every demo. The first is on http://localhost:4000, and the others follow it.
# `tilt up -- --cluster` runs the first as NATS, an engine and two workers.
load('demos/serve.star', 'serve')

serve([
    'calculator',
    'tictactoe',
    'audit',
    'shop',
])
