package git_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability/http"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
)

func ExampleCommand() {
	shell, err := whelk.New(whelk.Config{Commands: []*command.Command{git.Command(git.Config{})}, Clock: time.Now})
	if err != nil {
		log.Fatal(err)
	}
	result, _ := shell.Run(context.Background(), "git init -q; echo hello > README; git add .; git status --short")
	fmt.Print(result.Text())
	// Output: A  README
}

func ExampleAllow() {
	const token = "secret"
	team, err := git.Allow(http.Config{Rules: []http.Rule{{
		Prefix:  "https://git.example.com/team",
		Headers: map[string]string{"Authorization": "Bearer " + token},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	fetching := git.Command(git.Config{Fetch: team}) // and Push: team, to allow that too

	shell, _ := whelk.New(whelk.Config{Commands: []*command.Command{fetching}})
	result, _ := shell.Run(context.Background(), "git clone -q https://git.example.com/other/app.git")
	fmt.Print(result.Stderr)
	// Output: git: https://git.example.com/other/app.git: denied: https://git.example.com/other/app.git/info/refs is not among the allowed URLs
}
