package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs/sqlfs/sqlite"
)

func runStored(ctx context.Context, path, script string) error {
	store, err := sqlite.Open(ctx, path) // or postgres.Open(ctx, url)
	if err != nil {
		return err
	}
	defer store.Close()
	shell, err := whelk.New(whelk.Config{Root: store.Workspace("alice")})
	if err != nil {
		return err
	}
	result, err := shell.Run(ctx, script)
	fmt.Print(result.Stdout)
	return err
}

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "whelk")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for _, script := range []string{"echo kept > notes; file=notes", `cat "$file"`} {
		if err := runStored(context.Background(), filepath.Join(dir, "w.db"), script); err != nil {
			fmt.Println(err)
		}
	}
	// Output: kept
}
