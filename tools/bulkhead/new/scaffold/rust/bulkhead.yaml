version: 1
plugins:
  - id: scaffold
    use: target/debug/libSCAFFOLD_plugin.so
    required: true
    config: {greeting: Hello}
