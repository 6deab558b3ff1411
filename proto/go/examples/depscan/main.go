// Depscan finds a workspace's unpinned dependencies, adds goals that pin them, and blocks installs
// of the packages that .depscan-deny lists.
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"reasonixd/extension"
)

type depscan struct{ *extension.Extension }

func main() {
	d := depscan{extension.New()}
	extension.Tool(d.Extension, "scan", d.list)
	extension.Intercept(d.Extension, extension.ToolBefore, d.checkInstall)
	d.Action("report", "Report on dependencies", d.report)
	d.Action("pin", "Pin dependencies", d.pin)
	d.Main()
}

func (d depscan) list(context.Context, struct{}) (string, error) {
	deps, err := scan(d.Session().WorkspaceRoot)
	if err != nil {
		return "", err
	}
	lines := []string{summary(deps)}
	for _, dep := range deps {
		line := fmt.Sprintf("%s: %s %s", dep.file, dep.name, dep.version)
		if !dep.pinned {
			line += " (unpinned)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), nil
}

func (d depscan) checkInstall(_ context.Context, call *extension.ToolUse) (extension.Decision, error) {
	var args struct{ Command string }
	// The host refuses arguments that do not decode, with a better message.
	if call.Name != "bash" || call.Decode(&args) != nil {
		return extension.Continue(), nil
	}
	name, err := denied(d.Session().WorkspaceRoot, args.Command)
	switch {
	case err != nil:
		// The host skips an interceptor that fails, which would let the install through.
		return extension.Block(fmt.Sprintf("cannot check this install: %v", err)), nil
	case name != "":
		return extension.Block(fmt.Sprintf("%s is listed in %s", name, denyFile)), nil
	}
	return extension.Continue(), nil
}

func (d depscan) report(ctx context.Context, _ extension.Args) (string, error) {
	deps, err := scan(d.Session().WorkspaceRoot)
	if err != nil {
		return "", err
	}
	status := extension.Status{Label: summary(deps), Severity: extension.SeverityInfo}
	card := extension.Card{Title: "Dependencies", Text: summary(deps)}
	if loose := unpinned(deps); len(loose) > 0 {
		status.Severity = extension.SeverityWarn
		card.Actions = []extension.ActionButton{{ID: "pin", Label: "Pin dependencies"}}
		for _, dep := range loose {
			card.Fields = append(card.Fields, extension.CardField{Key: dep.name, Value: dep.where()})
		}
	}
	if err := d.Publish(ctx, "status", status); err != nil {
		return "", err
	}
	return summary(deps), d.Publish(ctx, "report", card)
}

func (d depscan) pin(ctx context.Context, _ extension.Args) (string, error) {
	deps, err := scan(d.Session().WorkspaceRoot)
	if err != nil {
		return "", err
	}
	loose := unpinned(deps)
	if len(loose) == 0 {
		return "Nothing is unpinned.", nil
	}
	chosen, err := d.MultiSelect(ctx, "Which dependencies should be pinned?", names(loose))
	if err != nil && !errors.Is(err, extension.ErrCancelled) {
		return "", err
	}
	picked := filter(loose, func(dep dependency) bool { return contains(chosen, dep.name) })
	if len(picked) == 0 {
		return "Nothing was chosen.", nil
	}
	objective := "Pin these dependencies to exact versions. Prefer the version that is locked or installed now."
	for _, dep := range picked {
		objective += fmt.Sprintf("\n- %s %s", dep.name, dep.where())
	}
	id, err := d.AddGoal(ctx, extension.Goal{Objective: objective})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Added goal %s to pin %s.", id, strings.Join(names(picked), ", ")), nil
}

func summary(deps []dependency) string {
	noun := "dependencies"
	if len(deps) == 1 {
		noun = "dependency"
	}
	return fmt.Sprintf("%d %s, %d unpinned", len(deps), noun, len(unpinned(deps)))
}

func unpinned(deps []dependency) []dependency {
	return filter(deps, func(dep dependency) bool { return !dep.pinned })
}

// names has each name once, though several files may list it.
func names(deps []dependency) (unique []string) {
	for _, dep := range deps {
		if !contains(unique, dep.name) {
			unique = append(unique, dep.name)
		}
	}
	return unique
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func contains(items []string, wanted string) bool {
	for _, item := range items {
		if item == wanted {
			return true
		}
	}
	return false
}
