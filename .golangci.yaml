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
          files: ["**/internal/model/*.go", "**/internal/status/*.go", "!$test"]
          allow:
            - $gostd
            - k8s.io/api/
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/model
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/schedule
        rules:
          list-mode: strict
          files: ["**/internal/{autoscaler,backoff,billing,health,nodetemplate,nodeview,offering,pricing,replace,schedule,server,sizing}/*.go", "!$test"]
          allow:
            - $gostd
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/component-helpers/
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/billing
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/model
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/server
            - github.com/hcloudautoscaler/hcloud-autoscaler/internal/status
        decisions:
          files: ["**/internal/{autoscaler,backoff,billing,fleet,health,model,nodetemplate,nodeview,offering,pricing,replace,schedule,server,sizing}/*.go", "!$test"]
          deny:
            - {pkg: context, desc: a decision does not wait}
            - {pkg: sync, desc: the only lock is in hetzner_servers_cache.go}
            - {pkg: os, desc: workers do the I/O}
            - {pkg: net/http, desc: workers do the I/O}
            - {pkg: github.com/hetznercloud, desc: workers do the I/O}
            - {pkg: k8s.io/client-go, desc: workers do the I/O}
            - {pkg: k8s.io/klog, desc: emit a Notice}
        fleet:
          files: ["**/internal/fleet/*.go", "!$test"]
          deny:
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/api}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/config}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch}
        clients:
          files: ["**/internal/{api,catalog,kube,launch}/*.go", "!$test"]
          deny:
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/config$}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet}
            - {pkg: github.com/hcloudautoscaler/hcloud-autoscaler/internal/status}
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
      - path-except: internal/(autoscaler|backoff|billing|fleet|health|model|nodetemplate|nodeview|offering|pricing|replace|schedule|server|sizing)/
        linters: [forbidigo]
      # Tests use seeded randomness, fake tokens and the programs that they build.
      - path: _test\.go|internal/harness/
        linters: [gosec, forbidigo]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/hcloudautoscaler/hcloud-autoscaler
