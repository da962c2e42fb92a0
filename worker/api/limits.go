package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/datacall/datacall/worker/model"
)

// Limits bound what one caller can ask of a worker.
type Limits struct {
	// MaxUpload is in bytes, as they are sent.
	MaxUpload int64 `yaml:"max_upload"`
	// RequestsPerSecond is for each token.
	RequestsPerSecond int `yaml:"requests_per_second"`
}

// DefaultLimits are far above what people and their scripts bring.
var DefaultLimits = Limits{MaxUpload: 64 << 30, RequestsPerSecond: 5000}

// Check refuses limits that would let nothing through.
func (l Limits) Check() error {
	if l.MaxUpload < 1 || l.RequestsPerSecond < 1 {
		return errors.New("api.max_upload and api.requests_per_second must be above zero")
	}
	return nil
}

// maxPacing is the longest that a request is delayed. One that would wait longer is refused.
const maxPacing = time.Second

// pacer spreads each token's requests out. All tokens that have not yet proved
// valid share one allowance, so that wrong ones cannot keep the database busy.
type pacer struct {
	perSecond int
	strangers *rate.Limiter

	mu    sync.Mutex
	known map[[sha256.Size]byte]*rate.Limiter
	// holders has the same allowances by name, so that a token's sessions in the console share its own.
	holders map[string]*rate.Limiter
}

// maxKnownSecrets bounds what ended sessions leave behind. Past it, each secret has to prove valid again.
const maxKnownSecrets = 100_000

func newPacer(perSecond int) *pacer {
	p := &pacer{perSecond: perSecond, known: map[[sha256.Size]byte]*rate.Limiter{}, holders: map[string]*rate.Limiter{}}
	p.strangers = p.newAllowance()
	return p
}

func (p *pacer) newAllowance() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(p.perSecond), p.perSecond)
}

// wait returns once a request with this token may go on.
func (p *pacer) wait(ctx context.Context, secret string) *model.Error {
	p.mu.Lock()
	allowance := p.known[sha256.Sum256([]byte(secret))]
	p.mu.Unlock()
	if allowance == nil {
		allowance = p.strangers
	}
	if allowance.Allow() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxPacing)
	defer cancel()
	if allowance.Wait(ctx) != nil {
		return model.TooManyRequests("over api.requests_per_second, which is %d: try again in a moment", p.perSecond)
	}
	return nil
}

// recognize gives a valid secret its holder's allowance.
func (p *pacer) recognize(secret, holder string) {
	hash := sha256.Sum256([]byte(secret))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holders[holder] == nil {
		p.holders[holder] = p.newAllowance()
	}
	if len(p.known) >= maxKnownSecrets {
		clear(p.known)
	}
	p.known[hash] = p.holders[holder]
}
