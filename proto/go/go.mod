module reasonixd/extension

go 1.19
