plugins:
  - id: greeter
    use: greeter.so
    required: true
