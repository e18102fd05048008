# Each pool has the id of the extension that it converts. None has a grant of any file.
plugins:
  - id: converter
    use: converter.so
    required: true
    fds: {limit: 256}

  - id: png
    use: png.so
    <<: &risky
      shared: format
      sandbox: true
      instances: cores
      recycle: {calls: 500, memory: 200MiB}
      memory_limit: 1GiB
      call_timeout: 30s

  - id: xml
    use: xml.so
    <<: *risky

  - id: pdf
    use: filter.so
    <<: *risky
    sandbox: {spawn: true}
    config: {command: [pdftotext, -, -]}   # any program that reads stdin and writes stdout
