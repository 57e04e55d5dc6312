//go:build linux || darwin

package sqlite

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// lockCommands returns F_OFD_SETLK and F_OFD_GETLK, whose locks belong to an open file and not to a process.
func lockCommands() (set, get int) {
	if runtime.GOOS == "darwin" {
		return 90, 92
	}
	return 37, 36
}

func tryLock(file *os.File, offset int64, exclusive bool) (taken bool, err error) {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1}
	if exclusive {
		lock.Type = unix.F_WRLCK
	}
	set, _ := lockCommands()
	err = unix.FcntlFlock(file.Fd(), set, &lock)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return err == nil, err
}

func lockedElsewhere(file *os.File, offset int64) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	_, get := lockCommands()
	err := unix.FcntlFlock(file.Fd(), get, &lock)
	return lock.Type != unix.F_UNLCK, err
}
