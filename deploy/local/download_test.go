package local

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

func TestDownloadAsksForTheDataVersionAndRefusesOtherBytes(t *testing.T) {
	asked := make(chan string, 1)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Path
		_, _ = io.WriteString(w, "not the pinned archive")
	}))
	defer mirror.Close()
	from := embeddedpostgres.DownloadProvider{CacheDir: t.TempDir(), BaseURL: mirror.URL}

	for dataMajor, release := range map[int]string{0: "/18.", 15: "/15.", 16: "/16.", 17: "/17.", 18: "/18."} {
		if _, err := download(t.Context(), from, dataMajor); err == nil || !strings.Contains(err.Error(), "SHA-256 mismatch") {
			t.Fatalf("data of version %d: got %v, want a mismatch", dataMajor, err)
		}
		if path := <-asked; !strings.HasPrefix(path, release) {
			t.Errorf("data of version %d: asked for %s", dataMajor, path)
		}
	}
	if unpacked, _ := filepath.Glob(filepath.Join(from.CacheDir, "*", "*")); len(unpacked) > 0 {
		t.Errorf("the cache has %v", unpacked)
	}
}
