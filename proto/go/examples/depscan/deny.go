// Finding the packages that a shell command installs by name, and matching them to the deny list.
// This catches mistakes and is no sandbox: it expands no variable and reads no script.

package main

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const denyFile = ".depscan-deny"

// installer is a family of commands, and its way to tell that an argument means a package.
type installer struct {
	programs *regexp.Regexp
	verbs    []string
	means    func(argument, name string) bool
}

var installers = []installer{
	{regexp.MustCompile(`^(npm|pnpm|yarn|bun)$`), []string{"install", "i", "add"}, meansNPM},
	{regexp.MustCompile(`^(pip[\d.]*|pipx|pipenv|uv|poetry|pdm)$`), []string{"install", "add"}, meansPython},
	{regexp.MustCompile(`^go$`), []string{"get", "install"}, meansGo},
}

var (
	// Words that run the command that follows them.
	wrapper = regexp.MustCompile(
		`^(sudo|doas|env|time|timeout|nice|nohup|command|exec|xargs|corepack|python[\d.]*|if|then|elif|else|while|until|do|!|\{)$`)
	assignment  = regexp.MustCompile(`^\w+=`)
	shell       = regexp.MustCompile(`^(ba|da|z)?sh$`)
	scriptFlag  = regexp.MustCompile(`^-[a-z]*c$`)
	pythonPunct = regexp.MustCompile(`[-_.]+`)
)

// denied returns the first name in root's deny list that the script installs, or "".
func denied(root, script string) (string, error) {
	wanted := installs(script)
	if len(wanted) == 0 {
		return "", nil
	}
	list, err := readOptional(filepath.Join(root, denyFile))
	if err != nil {
		return "", err
	}
	for _, line := range strings.Split(list, "\n") {
		line, _, _ = strings.Cut(line, "#")
		name := strings.TrimSpace(line)
		for _, install := range wanted {
			if name != "" && install.means(install.argument, name) {
				return name, nil
			}
		}
	}
	return "", nil
}

type install struct {
	installer
	argument string
}

func installs(script string) (found []install) {
	for _, words := range commands(script) {
		found = append(found, installsOf(words)...)
	}
	return found
}

func installsOf(words []string) []install {
	wrapped := false
	for i, word := range words {
		program, rest := path.Base(word), words[i+1:]
		for _, family := range installers {
			if family.programs.MatchString(program) {
				return family.arguments(rest)
			}
		}
		switch {
		case shell.MatchString(program):
			for j := 0; j+1 < len(rest); j++ {
				if scriptFlag.MatchString(rest[j]) {
					return installs(rest[j+1])
				}
			}
			return nil
		case wrapper.MatchString(program):
			// Its options and their values come before the program, so the search goes on.
			wrapped = true
		case !wrapped && !assignment.MatchString(word):
			return nil
		}
	}
	return nil
}

// arguments are the words after the verb that are not options.
func (family installer) arguments(words []string) (found []install) {
	installing := false
	for _, word := range words {
		if installing && !strings.HasPrefix(word, "-") {
			found = append(found, install{family, word})
		}
		installing = installing || contains(family.verbs, word)
	}
	return found
}

func meansNPM(argument, name string) bool {
	if _, real, aliased := strings.Cut(argument, "npm:"); aliased {
		argument = real
	}
	return strings.HasPrefix(strings.ToLower(argument)+"@", strings.ToLower(name)+"@")
}

// meansPython ignores case and the kind of punctuation, as Python's installers do.
func meansPython(argument, name string) bool {
	argument, _ = requirement(argument)
	return strings.EqualFold(pythonPunct.ReplaceAllString(argument, "-"), pythonPunct.ReplaceAllString(name, "-"))
}

// meansGo also matches a package inside the module.
func meansGo(argument, name string) bool {
	argument, _, _ = strings.Cut(argument, "@")
	return strings.HasPrefix(argument+"/", name+"/")
}

// commands splits a script into simple commands, and those into unquoted words.
func commands(script string) (all [][]string) {
	var (
		words []string
		word  strings.Builder
		quote byte
	)
	endWord := func() {
		if word.Len() > 0 {
			words = append(words, word.String())
			word.Reset()
		}
	}
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(script):
			if i++; script[i] != '\n' {
				word.WriteByte(script[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '\'' || c == '"':
			quote = c
		case c == '#' && word.Len() == 0:
			for i+1 < len(script) && script[i+1] != '\n' {
				i++
			}
		case strings.IndexByte(" \t<>", c) >= 0:
			endWord()
		case strings.IndexByte(";&|()`\n", c) >= 0:
			endWord()
			all, words = append(all, words), nil
		default:
			word.WriteByte(c)
		}
	}
	endWord()
	return append(all, words)
}
