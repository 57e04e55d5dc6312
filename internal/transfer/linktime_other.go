//go:build !unix

package transfer

import (
	"os"
	"time"
)

// setLinkTime does nothing, since package os cannot set the time of a link itself.
func setLinkTime(*os.Root, string, time.Time) error { return nil }
