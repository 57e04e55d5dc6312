package vfs

import (
	"errors"
	"io/fs"
)

// Errno is a failure that a script sees, worded as the C library words it.
type Errno string

// The failures of filesystem calls.
const (
	ErrNotExist     Errno = "No such file or directory"
	ErrExist        Errno = "File exists"
	ErrPermission   Errno = "Permission denied"
	ErrNotPermitted Errno = "Operation not permitted"
	ErrNotDir       Errno = "Not a directory"
	ErrIsDir        Errno = "Is a directory"
	ErrNotEmpty     Errno = "Directory not empty"
	ErrLoop         Errno = "Too many levels of symbolic links"
	ErrNameTooLong  Errno = "File name too long"
	ErrInvalid      Errno = "Invalid argument"
	ErrReadOnly     Errno = "Read-only file system"
	ErrCrossDevice  Errno = "Invalid cross-device link"
	ErrBusy         Errno = "Device or resource busy"
	ErrNoSpace      Errno = "No space left on device"
	ErrBadFile      Errno = "Bad file descriptor"
	ErrNoDevice     Errno = "No such device or address"
)

func (e Errno) Error() string { return string(e) }

// Is makes an Errno match its counterpart in io/fs.
func (e Errno) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return e == ErrNotExist
	case fs.ErrExist:
		return e == ErrExist
	case fs.ErrPermission:
		return e == ErrPermission || e == ErrNotPermitted
	}
	return false
}

// Refusal is a store's refusal of something that a real filesystem would allow. The script sees it as an error, and
// cannot hide it from the run's notices.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

var (
	// ErrQuota ends a run at its storage limit.
	ErrQuota = errors.New("storage quota exceeded")
	// ErrStale is the fault of overwriting a file that someone else changed after this transaction read it.
	ErrStale = errors.New("the file was changed by another writer after this run read it")
)

// Missing reports whether err says that a path leads nowhere.
func Missing(err error) bool { return errors.Is(err, ErrNotExist) || errors.Is(err, ErrNotDir) }

// ErrSpecialFile refuses a FIFO, a socket or a device of the host.
var ErrSpecialFile = &Refusal{Reason: "opening a FIFO, socket or device of the host is not supported"}
