package worker_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
)

var again = client.RunOptions{Again: true}

func TestTableWithoutAKeyRefusesTheSameFileUntilItIsEmptied(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE fee (id serial PRIMARY KEY, amount int)`)
	const file = "amount\n5\nbad\n"
	wantRefused := func() {
		t.Helper()
		refused(t, errorOf(c.tryLoad("fee", file, client.LoadOptions{})), http.StatusUnprocessableEntity, "loaded already", "--again")
	}
	first := c.loadCSV("fee", bulk.Insert, file)
	wantRefused()
	contains(t, get(c.tryLoad("fee", file, client.LoadOptions{RunOptions: again}))(t).Notes[0], "added again")
	c.wantRows(`SELECT sum(amount) FROM fee`, "10")

	c.exec(`TRUNCATE fee`)
	c.loadCSV("fee", bulk.Insert, "amount\n7\n")
	c.wantRun(c.loadCSV("fee", bulk.Insert, file), "applied 2 1 0 0 1 / 1 0 0")
	equal(t, "the first run's open rejects", c.openRejects(first), 0)
	wantRefused()

	c.defineFeed("{name: fees, table: fee}")
	refused(t, errorOf(c.tryFeed("fees", file, client.FeedRun{})), http.StatusUnprocessableEntity, "loaded already")
	c.exec(`DELETE FROM fee`)
	c.feedText("fees", file)
	wantRefused()
	c.wantRows(`SELECT sum(amount) FROM fee`, "5")
}

// behindProxy returns a client whose requests go to serve, which may pass them on to the worker.
func (c *carrier) behindProxy(serve func(worker http.Handler, w http.ResponseWriter, r *http.Request)) *client.Client {
	worker := httputil.NewSingleHostReverseProxy(get(url.Parse(c.url))(c.t))
	worker.Transport = &http.Transport{DisableKeepAlives: true}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(worker, w, r) }))
	c.t.Cleanup(proxy.Close)
	return get(client.New(proxy.URL, c.config.Token, ""))(c.t)
}

func TestClientFindsOutWhatBecameOfARunWhoseAnswerWasLost(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE fee (amount int)`)
	load := func(api *client.Client, amount string) (*client.LoadRun, error) {
		options := client.LoadOptions{RunOptions: client.RunOptions{RequestID: "request-" + amount}}
		return api.Load(t.Context(), "fee", uploadOf("fees.csv", "amount\n"+amount+"\n"), options)
	}
	isLoad := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/records") }

	losesAnswer := c.behindProxy(func(worker http.Handler, w http.ResponseWriter, r *http.Request) {
		if isLoad(r) {
			worker.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		worker.ServeHTTP(w, r)
	})
	c.wantRun(get(load(losesAnswer, "1"))(t), "applied 1 1 0 0 0 / 1 0 0")

	delaysRequest := c.behindProxy(func(worker http.Handler, w http.ResponseWriter, r *http.Request) {
		if isLoad(r) {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		worker.ServeHTTP(w, r)
	})
	refused(t, errorOf(load(delaysRequest, "20")), http.StatusServiceUnavailable, "nothing was loaded")
	refused(t, errorOf(load(c.api, "20")), http.StatusConflict, "has been made already")

	losesAll := c.behindProxy(func(worker http.Handler, _ http.ResponseWriter, r *http.Request) {
		worker.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	unknown, _ := errors.AsType[*client.Error](errorOf(load(losesAll, "300")))
	equal(t, "code", unknown.Code, client.CodeOutcomeUnknown)
	c.wantRows(`SELECT sum(amount) FROM fee`, "301")
}

// pausedLoad starts a load of the table busy that has sent its header, and waits for more. It returns once the run is recorded.
func (c *carrier) pausedLoad(ctx context.Context) (rest *io.PipeWriter, outcome chan error) {
	const runs = `SELECT count(*) FROM datacall.load_runs`
	before := c.count(runs)
	file, rest := io.Pipe()
	context.AfterFunc(ctx, func() { rest.CloseWithError(ctx.Err()) })
	outcome = make(chan error, 1)
	go func() {
		upload := client.Upload{Name: "slow.csv", Body: io.MultiReader(strings.NewReader("n\n"), file)}
		outcome <- errorOf(c.api.Load(ctx, "busy", upload, client.LoadOptions{}))
	}()
	c.awaitCount(runs, before+1)
	return rest, outcome
}
