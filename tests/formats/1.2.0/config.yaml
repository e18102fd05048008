version: 1
plugins:
  - id: credentials
    use: credentials
  - id: hello
    use: greeter.so
    sha256: off
    instances: 2
    concurrency: 4
    recycle: {calls: 200, memory: 400MiB}
    call_timeout: 30s
    env: {LANG: C}
    sandbox:
      connect: [api.example.com:443, "*.example.org:443", 192.0.2.5:5432]
      modules: [/usr/include]
      provides: [greeter]
      explain: true
      best_effort: true
  - id: sleeper
    use: drill
    isolation: process
    start: on-demand
    idle_timeout: 5m
  - id: flaky
    use: drill
    isolation: process
    config: {start: crash}
