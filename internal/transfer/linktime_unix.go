//go:build unix

package transfer

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func setLinkTime(dir *os.Root, name string, modified time.Time) error {
	parent, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer parent.Close()
	at, err := unix.TimeToTimespec(modified)
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(int(parent.Fd()), name, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}
