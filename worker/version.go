package worker

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in release builds.
var release string

// Version is the release, or else the module version that Go recorded.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	return cmp.Or(release, info.Main.Version, "(devel)")
}
