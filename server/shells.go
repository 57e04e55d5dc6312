package server

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/whelk-sh/whelk"
)

// heldShell is a workspace's shell, kept while it is in use and for a while after.
type heldShell struct {
	shell   *whelk.Shell
	approve whelk.Approver
	users   int
	expiry  *time.Timer
	used    atomic.Bool // it has run a script
	lost    atomic.Bool // it replaces one that expired, and the client has yet to be told
}

var errClosed = errors.New("the server is shutting down; nothing was run")

func (s *Server) hold(workspace string) (*heldShell, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	held := s.shells[workspace]
	switch {
	case s.closed:
		return nil, errClosed
	case held != nil:
	case len(s.shells) >= s.config.MaxShells:
		return nil, fmt.Errorf("the server has its limit of %d shells; nothing was run, so try again later", s.config.MaxShells)
	default:
		var err error
		if held, err = s.open(workspace); err != nil {
			return nil, err
		}
		s.shells[workspace] = held
	}
	held.users++
	held.expiry.Stop()
	s.runs.Add(1)
	return held, nil
}

func (s *Server) open(workspace string) (*heldShell, error) {
	config := s.config.Shell(workspace)
	config.Limits.Output = cmp.Or(config.Limits.Output, DefaultOutput)
	config.Limits.Timeout = min(cmp.Or(config.Limits.Timeout, whelk.DefaultLimits().Timeout), s.config.MaxTimeout)
	shell, err := whelk.New(config)
	if err != nil {
		return nil, err
	}
	held := &heldShell{shell: shell, approve: config.Approve}
	held.lost.Store(s.expired[workspace])
	delete(s.expired, workspace)
	durable := config.Root != nil && config.Root.Traits().Database
	held.expiry = time.AfterFunc(s.config.IdleTimeout, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if held.users == 0 && s.shells[workspace] == held {
			if delete(s.shells, workspace); !durable && (held.used.Load() || held.lost.Load()) {
				s.expired[workspace] = true
			}
		}
	})
	return held, nil
}

func (s *Server) release(held *heldShell) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if held.users--; held.users == 0 && !s.closed {
		held.expiry.Reset(s.config.IdleTimeout)
	}
	s.runs.Done()
}
