//go:build !linux && !darwin

package sqlite

import "os"

// Without locks on open files nobody waits. A commit still checks that the workspace is as its writer found it, so the
// loser of a race fails, and loses nothing that was stored.

func tryLock(*os.File, int64, bool) (bool, error)   { return true, nil }
func lockedElsewhere(*os.File, int64) (bool, error) { return false, nil }
