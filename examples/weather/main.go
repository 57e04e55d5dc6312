// Command weather runs a script that loops over a Go function.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
)

func main() {
	type city struct{ Name string }
	weather := capability.Func("weather.get", "Get a city's temperature.", func(_ context.Context, in city) (int, error) {
		return 10 + len(in.Name), nil
	})
	shell, err := whelk.New(whelk.Config{Capabilities: capability.NewSet(weather)})
	if err != nil {
		log.Fatal(err)
	}
	result, err := shell.Run(context.Background(), `for c in Oslo Lisbon; do echo "$c: $(weather.get --name $c)"; done`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Text())
}
