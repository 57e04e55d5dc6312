//go:build !unix

package mcp

import "os/exec"

func confine(*exec.Cmd) (kill func()) { return func() {} }
