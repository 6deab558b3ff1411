package main

import (
	"context"
	"strconv"
	"strings"

	"reasonixd/extension"
)

func main() {
	ext := extension.New()
	extension.Tool(ext, "count_words", func(_ context.Context, args struct{ Text string }) (string, error) {
		return strconv.Itoa(len(strings.Fields(args.Text))), nil
	})
	ext.Main()
}
