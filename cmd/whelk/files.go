package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/hostfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs/postgres"
	"github.com/whelk-sh/whelk/vfs/sqlfs/sqlite"
)

const defaultWorkspace = "default"

// storeFlags name a workspace of a database.
type storeFlags struct{ db, workspace string }

func (f *storeFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.db, "db", "", "keep files and variables in `DB`: a SQLite file or a postgres:// URL")
	flags.StringVar(&f.workspace, "workspace", "", "with --db, use the workspace `NAME` (default \""+defaultWorkspace+"\")")
}

func (f *storeFlags) name() string { return cmp.Or(f.workspace, defaultWorkspace) }

func isPostgres(db string) bool {
	return strings.HasPrefix(db, "postgres://") || strings.HasPrefix(db, "postgresql://")
}

// openStore opens a database, and makes it if it is missing.
func openStore(ctx context.Context, db string) (*sqlfs.Store, error) {
	switch {
	case db == "":
		return nil, errors.New("--db is required")
	case isPostgres(db):
		return postgres.Open(ctx, db)
	case strings.Contains(db, "://"): // it is not repeated, since it may hold a password
		return nil, errors.New("a database is a file or a postgres:// URL")
	}
	return sqlite.Open(ctx, db)
}

// openExistingStore is openStore for the commands to which a missing file is a mistake.
func openExistingStore(ctx context.Context, db string) (*sqlfs.Store, error) {
	if db != "" && !strings.Contains(db, "://") {
		if _, err := os.Stat(db); err != nil {
			return nil, err
		}
	}
	return openStore(ctx, db)
}

// filesOf lists the host's files that a database consists of.
func filesOf(db string) []string {
	if db == "" || isPostgres(db) {
		return nil
	}
	return sqlite.Files(db)
}

// defaultOverlayDB returns the database, in the user's state directory, that holds the changes to a directory when no
// other is named.
func defaultOverlayDB(dir string) (string, error) {
	dir, err := realPath(dir)
	if err != nil {
		return "", err
	}
	state, err := stateDir()
	if err != nil {
		return "", err
	}
	sum, folder := sha256.Sum256([]byte(dir)), filepath.Join(state, "overlays")
	return filepath.Join(folder, hex.EncodeToString(sum[:12])+".db"), os.MkdirAll(folder, 0o700)
}

// stateDir is where whelk keeps overlays, tokens and approvals. No script can reach it.
func stateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "whelk"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "whelk"), err
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// stores are what a sandbox's files are kept in.
type stores struct {
	database *sqlfs.Store // nil without --db
	lower    vfs.FS       // the directory, if an overlay covers it
	hidden   []string     // the host's files that no script may reach
}

// configFor returns the sandbox's configuration for another workspace of its database or, without one, of memory.
func (s *sandbox) configFor(name string) whelk.Config {
	config := s.config
	switch {
	case s.database != nil:
		config.Root = s.database.Workspace(name)
	case s.lower != nil:
		config.Root = memfs.New()
	}
	if s.lower != nil {
		config.Root = overlay.New(s.lower, config.Root, workspace)
	}
	return config
}

func (f *sandboxFlags) openFiles(ctx context.Context, s *sandbox) (err error) {
	switch {
	case f.write && f.dir == "":
		return errors.New("--write needs --dir")
	case len(f.allowWrite) > 0 && !f.write:
		return errors.New("--allow-write needs --write")
	case f.workspace != "" && f.db == "":
		return errors.New("--workspace needs --db")
	case f.db != "":
		if s.database, err = openStore(ctx, f.db); err != nil {
			return err
		}
		s.closers, s.hidden = append(s.closers, s.database), append(s.hidden, filesOf(f.db)...)
	}
	for _, setting := range f.mounts {
		if _, source, _ := strings.Cut(setting, "="); !isDirectory(source) {
			s.hidden = append(s.hidden, filesOf(source)...)
		}
	}
	if err := f.openMounts(ctx, s); err != nil {
		return fmt.Errorf("--mount: %w", err)
	}
	if f.dir != "" {
		dir, err := s.openDirectory(f.dir, hostfs.Options{Write: f.write, AllowWrite: f.allowWrite, Secret: f.secret})
		if err != nil {
			return fmt.Errorf("--dir: %w", err)
		}
		if f.write {
			s.config.FS = dir
		} else {
			s.lower, s.forgets = dir, s.database == nil
		}
	}
	if s.config = s.configFor(f.name()); s.lower != nil && s.database != nil {
		return claimOverlay(ctx, s.database.Workspace(f.name()), f.dir)
	}
	return nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f *sandboxFlags) openMounts(ctx context.Context, s *sandbox) (err error) {
	for _, setting := range f.mounts {
		at, source, _ := strings.Cut(setting, "=")
		if source == "" || strings.Contains(at, "://") {
			return errors.New("expected PATH=DIR or PATH=DB")
		}
		if s.config.Mounts == nil {
			s.config.Mounts = make(map[string]vfs.FS)
		}
		if isDirectory(source) {
			s.config.Mounts[at], err = s.openDirectory(source, hostfs.Options{Secret: f.secret})
		} else {
			s.config.Mounts[at], err = s.openShared(ctx, source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openShared returns what was imported into the default workspace of a database, read-only.
func (s *sandbox) openShared(ctx context.Context, db string) (vfs.FS, error) {
	store, err := openExistingStore(ctx, db)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, store)
	shared, err := store.Existing(ctx, defaultWorkspace)
	if err != nil {
		return nil, err
	}
	return shared.Subtree(workspace), nil
}

func (s *sandbox) openDirectory(path string, options hostfs.Options) (*hostfs.FS, error) {
	options.Hide = append(options.Hide, s.hidden...)
	dir, err := hostfs.Open(path, options)
	if err == nil {
		s.closers = append(s.closers, dir)
	}
	return dir, err
}
