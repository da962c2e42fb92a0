package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// downloadableVersions are by the major version of the data, which is 0 where there is none yet.
var downloadableVersions = map[int]embeddedpostgres.PostgresVersion{
	0: embeddedpostgres.V18, 15: embeddedpostgres.V15, 16: embeddedpostgres.V16, 17: embeddedpostgres.V17, 18: embeddedpostgres.V18,
}

// download takes only an archive whose SHA-256 the library has pinned, and keeps it for the next time.
func download(ctx context.Context, from embeddedpostgres.DownloadProvider, dataMajor int) (binaries, error) {
	version, known := downloadableVersions[dataMajor]
	if !known {
		return binaries{}, fmt.Errorf("the data was written by version %d, which is not supported", dataMajor)
	}
	installation, err := from.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return binaries{}, err
	}
	if err := shareDownloads(from.CacheDir); err != nil {
		return binaries{}, errors.Join(err, installation.Release())
	}
	return binaries{dir: filepath.Join(installation.Dir, "bin"), release: installation.Release}, nil
}

// downloadCache is empty, for the user's own cache, except for root: the
// account that the server then runs on cannot enter root's home.
func downloadCache() string {
	if os.Geteuid() == 0 {
		return "/var/cache/datacall-postgres"
	}
	return ""
}

// shareDownloads lets every account read and run what root downloaded into cache.
func shareDownloads(cache string) error {
	if cache == "" {
		return nil
	}
	return filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		ownerMayReadOrRun := info.Mode().Perm() & 0o500
		return os.Chmod(path, info.Mode().Perm()|ownerMayReadOrRun>>3|ownerMayReadOrRun>>6)
	})
}
