module github.com/kpress-go/kpress/ci/internal/modzip

go 1.26.0

require golang.org/x/mod v0.43.0
