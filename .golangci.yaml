version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - loggercheck
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - noctx
    - revive
    - testifylint
    - unconvert
    - unparam
  settings:
    gosec:
      excludes:
        - G304 # Reading the files that the user names is the job.
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      # Tests use seeded randomness, fake tokens and the programs that they build.
      - path: _test\.go
        linters: [gosec]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/hcloudautoscaler/hcloud-autoscaler
