module github.com/whelk-sh/whelk

go 1.26.0

require (
	github.com/itchyny/gojq v0.12.20
	golang.org/x/text v0.44.0
)

require github.com/itchyny/timefmt-go v0.1.9 // indirect
