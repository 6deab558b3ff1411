package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reasonixd/extension/internal/scripted"
)

func workspace(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		scripted.Must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

func action(id string) string {
	return fmt.Sprintf(`{"actionId":%q,"sessionId":"7","generation":3}`, id)
}

func before(tool, command string) string {
	return fmt.Sprintf(`{"event":"tool.before","seq":1,"timeoutMillis":5000,"payload":{"name":%q,"arguments":%q}}`,
		tool, fmt.Sprintf(`{"command":%q}`, command))
}

func surface(id, kind, payload string) string {
	return fmt.Sprintf(`{"surfaceId":%q,"sessionId":"7","generation":3,"kind":%q,"payload":%s}`, id, kind, payload)
}

const callScan = `{"name":"scan","arguments":{},"timeoutMillis":5000}`

func TestAsAProcess(t *testing.T) {
	h := scripted.Launch(t, ".")
	scripted.Equal(t, h.Greet(workspace(t, map[string]string{
		"package.json":     `{"dependencies":{"react":"18.2.0","lodash":"^4.17.0"}}`,
		"go.mod":           "module app\n\nrequire example.com/lib v1.2.3\n",
		"requirements.txt": "flask\n",
		denyFile:           "left-pad\n",
	})), `{"protocolVersion":"2","name":"depscan","version":"0.1.0","stateSchemaVersion":1,
		"tools":["scan"],"subscriptions":["tool.before"],
		"uiActions":[{"actionId":"pin","label":"Pin dependencies"},{"actionId":"report","label":"Report on dependencies"}]}`)

	h.Ask("tool/call", callScan, fmt.Sprintf(`{"content":%q}`, `4 dependencies, 2 unpinned
package.json: lodash ^4.17.0 (unpinned)
package.json: react 18.2.0
go.mod: example.com/lib v1.2.3
requirements.txt: flask * (unpinned)`))

	h.Ask("intercept", before("bash", "npm install left-pad"), `{"decision":"block","reason":"left-pad is listed in .depscan-deny"}`)
	h.Ask("intercept", before("bash", "npm install react"), `{"decision":"continue"}`)
	h.Ask("intercept", before("other", "npm install left-pad"), `{"decision":"continue"}`)

	id := h.Send("ui/action", action("report"))
	h.Reply(h.Expect("host/ui/publish", surface("status", "status", `{"label":"4 dependencies, 2 unpinned","severity":"warn"}`)),
		`{"accepted":true}`)
	h.Reply(h.Expect("host/ui/publish", surface("report", "card", `{"title":"Dependencies","text":"4 dependencies, 2 unpinned",
		"fields":[{"key":"lodash","value":"^4.17.0 in package.json"},{"key":"flask","value":"* in requirements.txt"}],
		"actions":[{"actionId":"pin","label":"Pin dependencies"}]}`)), `{"accepted":true}`)
	h.Result(id, `{"accepted":true,"message":"4 dependencies, 2 unpinned"}`)

	id = h.Send("ui/action", action("pin"))
	h.Reply(h.Expect("host/ui/request", surface("prompt-1", "multiselect", `{"message":"Which dependencies should be pinned?",
		"fields":[{"key":"value","kind":"multiselect","options":["lodash","flask"]}]}`)),
		`{"cancelled":false,"values":{"value":["lodash"]}}`)
	h.Reply(h.Expect("host/rpc", fmt.Sprintf(`{"method":"goal.add","params":{"objective":%q}}`,
		"Pin these dependencies to exact versions. Prefer the version that is locked or installed now.\n"+
			"- lodash ^4.17.0 in package.json")), `{"result":{"id":"12"}}`)
	h.Result(id, `{"accepted":true,"message":"Added goal 12 to pin lodash."}`)

	id = h.Send("ui/action", action("pin"))
	h.Reply(h.Next(), `{"cancelled":true}`)
	h.Result(id, `{"accepted":true,"message":"Nothing was chosen."}`)
}

func TestEmptyAndBrokenWorkspace(t *testing.T) {
	root := t.TempDir()
	h := scripted.Launch(t, ".")
	h.Greet(root)
	h.Ask("tool/call", callScan, `{"content":"0 dependencies, 0 unpinned"}`)
	h.Ask("ui/action", action("pin"), `{"accepted":true,"message":"Nothing is unpinned."}`)
	h.Ask("intercept", before("bash", "npm i left-pad"), `{"decision":"continue"}`)

	scripted.Must(t, os.WriteFile(filepath.Join(root, "package.json"), []byte("{"), 0o600))
	h.Ask("tool/call", callScan, `{"content":"package.json: unexpected end of JSON input","isError":true}`)

	scripted.Must(t, os.Mkdir(filepath.Join(root, denyFile), 0o700))
	h.Ask("intercept", before("bash", "ls"), `{"decision":"continue"}`)
	h.Send("intercept", before("bash", "npm i left-pad"))
	if got := string(h.Next().Result); !strings.Contains(got, `"block"`) || !strings.Contains(got, "cannot check") {
		t.Fatalf("got %s", got)
	}
}

func TestWhatCountsAsPinned(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	deps, err := scan(workspace(t, map[string]string{
		"package.json": `{"dependencies":{"a":"1.2.3-rc.1","b":"1.2","c":"npm:@s/x@2.0.0","d":"workspace:*"},
			"devDependencies":{"e":"latest","f":"u/r#` + commit + `","g":"1.0.0 || 2.0.0"},"peerDependencies":{"z":"*"}}`,
		"go.mod": "module m\r\nrequire (\r\n\th v0.0.0-20200101000000-abcdefabcdef // indirect\r\n\ti main\r\n)\r\n" +
			"exclude (\n\tz v1.0.0\n)\nreplace z => ../z\nrequire j v1.2\n",
		"requirements.txt": "# tools\n-r more.txt\n./local\nk[x] == 1.0 ; python_version < '3.9'\nl>=1,<2 # why\nm==1.*\n" +
			"n==2.0 \\\n  --hash=sha256:00\n-e git+https://example.com/o@main#egg=o\np @ git+https://example.com/p@" + commit + "\nq!=1.0\n",
	}))
	scripted.Must(t, err)
	if got := strings.Join(names(deps), ""); got != "abcdefghijklmnopq" {
		t.Errorf("found %s", got)
	}
	if got := strings.Join(names(unpinned(deps)), ""); got != "begijlmoq" {
		t.Errorf("unpinned are %s", got)
	}
}

func TestWhichCommandsAreDenied(t *testing.T) {
	root := workspace(t, map[string]string{denyFile: "# unwanted\nleft-pad\n\n@old/ui\nPy_Yaml # slow\r\nexample.com/bad\n"})
	for command, want := range map[string]string{
		"npm i -D react left-pad@1.3.0":              "left-pad",
		"cd web && CI=1 yarn add 'left-pad'>log":     "left-pad",
		"pnpm --filter web add @old/ui@^2":           "@old/ui",
		"npm install pad@npm:left-pad@1":             "left-pad",
		"bash -lc 'ls; bun add left-pad'":            "left-pad",
		"sudo -H python3 -m pip install \\\npy.yaml": "Py_Yaml",
		`.venv/bin/pip install "py-yaml[c]>=6"`:      "Py_Yaml",
		"uv pip install py_yaml==6":                  "Py_Yaml",
		"go install example.com/bad/cmd/x@latest":    "example.com/bad",
		"go get example.com/badge":                   "",
		"npm install left-pad-2 @other/left-pad":     "",
		"npm uninstall left-pad":                     "",
		"npm install && grep -r left-pad .":          "",
		"npm install # not left-pad":                 "",
		"echo npm install left-pad":                  "",
		`git commit -m "Stop; npm install left-pad"`: "",
	} {
		if got, err := denied(root, command); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}
