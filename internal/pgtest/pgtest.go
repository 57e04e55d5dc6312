//go:build unix

// Package pgtest runs a real PostgreSQL for tests, on loopback and in a temporary directory.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Password is that of the user whelk.
const Password = "s3cret-pw"

// ErrMissing says that PostgreSQL is not installed.
var ErrMissing = errors.New("PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql/*/bin")

// Server is a PostgreSQL of one's own.
type Server struct {
	bin, dir string
	port     int
	settings []string
	owner    *syscall.Credential // set if the caller is root, whom PostgreSQL refuses
	process  *exec.Cmd
	schemas  atomic.Int64
}

// Start is [New] for a test. It skips the test if PostgreSQL is missing, or fails it if WHELK_REQUIRE_POSTGRES is set.
// The server does not wait for the disk, which only a crash of the machine would show.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := New("fsync=off")
	if errors.Is(err, ErrMissing) && os.Getenv("WHELK_REQUIRE_POSTGRES") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// New makes a database and starts its server, with settings such as "fsync=off".
func New(settings ...string) (*Server, error) {
	s := &Server{settings: settings}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return nil, ErrMissing
	}
	s.bin = filepath.Dir(found[len(found)-1])
	err := s.create()
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) create() (err error) {
	if s.dir, err = os.MkdirTemp("", "whelk-postgres"); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644); err != nil {
		return err
	}
	output, err := s.command("initdb", "-D", "data", "-U", "whelk", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w: %s", err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = listener.Addr().(*net.TCPAddr).Port
	return listener.Close()
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	c := exec.Command(filepath.Join(s.bin, name), args...)
	c.Dir, c.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return c
}

// Resume starts the server, and waits until it answers.
func (s *Server) Resume() error {
	args := []string{"-D", "data", "-p", strconv.Itoa(s.port), "-h", "127.0.0.1", "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	process := s.command("postgres", args...)
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for begun := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := Exec(s.URL(), "SELECT"); err == nil || time.Since(begun) > time.Minute {
			return err
		}
	}
}

// Crash stops the server at once, so that it must recover when it resumes.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close stops the server and deletes its files.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir)
}

// Address is the server's host and port.
func (s *Server) Address() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

// URL is that of the database's default schema.
func (s *Server) URL() string {
	return "postgres://whelk:" + Password + "@" + s.Address() + "/postgres?sslmode=disable"
}

// Schema returns the URL of a new, empty schema.
func (s *Server) Schema(t testing.TB) string {
	t.Helper()
	name := "test" + strconv.FormatInt(s.schemas.Add(1), 10)
	if err := Exec(s.URL(), "CREATE SCHEMA "+name); err != nil {
		t.Fatal(err)
	}
	return s.URL() + "&search_path=" + name
}

// Exec runs SQL on a connection of its own.
func Exec(url, sql string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}
