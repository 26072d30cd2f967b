version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forbidigo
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
    # Imports point one way. docs/architecture.md has the picture.
    depguard:
      rules:
        values:
          list-mode: strict
          files: ["**/internal/model/*.go", "**/internal/model/**/*.go", "!$test"]
          allow:
            - $gostd
            - k8s.io/api/
            - k8s.io/apimachinery/pkg/types
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/model
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/text
        policies:
          list-mode: strict
          files: ["**/internal/policy/**/*.go", "!$test"]
          allow:
            - $gostd
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/component-helpers/
            - github.com/go-logr/logr$
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/model
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/text
        fleet:
          list-mode: strict
          files: ["**/internal/fleet/*.go", "!$test"]
          allow:
            - $gostd
            - k8s.io/api/
            - k8s.io/apimachinery/
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/model
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/text
        decisions:
          files: ["**/internal/{fleet,model,policy}/**.go", "!$test"]
          deny:
            - {pkg: context, desc: a decision does not wait}
            - {pkg: sync, desc: the only lock is in hetzner_servers_cache.go}
            - {pkg: os, desc: workers do the I/O}
            - {pkg: net/http, desc: workers do the I/O}
        clients:
          files: ["**/internal/{hcloud,kube}/**.go", "!$test"]
          deny:
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config$}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$', msg: a decision is given the time}
    gosec:
      excludes:
        - G304 # Reading the files that the user names is the job.
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      - path-except: internal/(fleet|model|policy)/
        linters: [forbidigo]
      # Tests use seeded randomness, fake tokens and the programs that they build.
      - path: _test\.go|internal/testbed/harness/
        linters: [gosec, forbidigo]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/hcloudautoscaler/hcloud-autoscaler
