version: 1
plugins:
  - id: scaffold
    use: plugin.py
    required: true
    config: {greeting: Hello}
