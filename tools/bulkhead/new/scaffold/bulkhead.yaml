version: 1
plugins:
  - id: scaffold
    use: libscaffold.so # beside this file, which the build copies
    required: true
    config: {greeting: Hello}
