// Reading dependencies from package.json, go.mod and requirements.txt.

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sort"
	"strings"
)

type dependency struct {
	file, name, version string
	pinned              bool
}

func (d dependency) where() string { return d.version + " in " + d.file }

var formats = []struct {
	file  string
	parse func(text string) ([]dependency, error)
}{
	{"package.json", parsePackageJSON},
	{"go.mod", parseGoMod},
	{"requirements.txt", parseRequirements},
}

// scan lists the dependencies of the files at root, by file and then by name.
func scan(root string) ([]dependency, error) {
	var all []dependency
	for _, format := range formats {
		text, err := readOptional(filepath.Join(root, format.file))
		if err != nil {
			return nil, err
		}
		deps, err := format.parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", format.file, err)
		}
		sort.SliceStable(deps, func(i, j int) bool { return deps[i].name < deps[j].name })
		for _, dep := range deps {
			dep.file = format.file
			if dep.version == "" {
				dep.version = "*"
			}
			all = append(all, dep)
		}
	}
	return all, nil
}

// readOptional reads a missing file as empty, and drops what Windows editors add.
func readOptional(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), err
}

const semver = `\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?`

var (
	// An exact version, perhaps under an alias; a commit; or local code, which has no version to pin.
	npmPinned = regexp.MustCompile(`^(npm:.+@)?=?v?` + semver + `$|#[0-9a-f]{40}$|^(file|link|workspace):|^\.{0,2}/`)
	// The go command also accepts a branch, "latest" or a short version, and resolves it later.
	goPinned = regexp.MustCompile(`^v` + semver + `$`)
	// One clause with an exact version, or an address with a commit or a hash.
	pipPinned = regexp.MustCompile(`(^|,)===?[^*,]+(,|$)|@[0-9a-f]{40}\b|#sha256=`)

	pipComment     = regexp.MustCompile(`(^|\s)#.*`)
	pipRequirement = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*([(<>=!~@].*)?$`)
	pipEgg         = regexp.MustCompile(`(\S+://\S+)[#&]egg=([\w.-]+)`)
)

// parsePackageJSON leaves out peer dependencies, which are ranges by design.
func parsePackageJSON(text string) ([]dependency, error) {
	if text == "" {
		return nil, nil
	}
	var file struct{ Dependencies, DevDependencies, OptionalDependencies map[string]string }
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, err
	}
	var deps []dependency
	for _, section := range []map[string]string{file.Dependencies, file.DevDependencies, file.OptionalDependencies} {
		for name, version := range section {
			deps = append(deps, dependency{name: name, version: version, pinned: npmPinned.MatchString(version)})
		}
	}
	return deps, nil
}

func parseGoMod(text string) ([]dependency, error) {
	var deps []dependency
	block := ""
	for _, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "//")
		words := strings.Fields(strings.NewReplacer("(", " ( ", `"`, "").Replace(line))
		switch {
		case len(words) == 2 && words[1] == "(":
			block = words[0]
		case len(words) == 1 && words[0] == ")":
			block = ""
		case len(words) == 2 && block == "require", len(words) == 3 && words[0] == "require" && words[1] != "(":
			name, version := words[len(words)-2], words[len(words)-1]
			deps = append(deps, dependency{name: name, version: version, pinned: goPinned.MatchString(version)})
		}
	}
	return deps, nil
}

// parseRequirements skips the lines that name no package: options, includes and paths.
func parseRequirements(text string) ([]dependency, error) {
	var deps []dependency
	for _, line := range strings.Split(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		if name, version := requirement(pipComment.ReplaceAllString(line, "")); name != "" {
			deps = append(deps, dependency{name: name, version: version, pinned: pipPinned.MatchString(version)})
		}
	}
	return deps, nil
}

// requirement splits a Python requirement, and drops its extras, markers and hashes.
func requirement(text string) (name, version string) {
	if match := pipEgg.FindStringSubmatch(text); match != nil {
		return match[2], match[1]
	}
	text, _, _ = strings.Cut(text, ";")
	text, _, _ = strings.Cut(text, " --")
	if match := pipRequirement.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		return match[1], strings.Trim(strings.Join(strings.Fields(match[2]), ""), "()")
	}
	return "", ""
}
