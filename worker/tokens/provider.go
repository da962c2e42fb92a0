package tokens

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/rs/zerolog"
	"golang.org/x/oauth2"

	"github.com/datacall/datacall/worker/model"
)

// providerPatience is how long the identity provider may take over one request.
const providerPatience = 15 * time.Second

// ProviderOptions name the company's OpenID Connect provider. Without an issuer there is none.
type ProviderOptions struct {
	Issuer       string `yaml:"issuer"`
	ClientID     string `yaml:"client_id"`
	ClientSecret string `yaml:"client_secret"`
	// RedirectURL is [model.ConsoleCallbackPath], at the address by which people reach the console.
	RedirectURL string `yaml:"redirect_url"`
	// Scopes are asked for besides openid.
	Scopes []string `yaml:"scopes"`
	// NameClaim is what the audit trail calls a person, and GroupsClaim lists their groups.
	NameClaim   string `yaml:"name_claim"`
	GroupsClaim string `yaml:"groups_claim"`
	// These are the groups that have each role. Someone in none of them cannot sign in.
	Viewers   []string `yaml:"viewers"`
	Reviewers []string `yaml:"reviewers"`
	Admins    []string `yaml:"admins"`
}

// DefaultProviderOptions are the settings that a configuration starts from.
var DefaultProviderOptions = ProviderOptions{Scopes: []string{"profile", "email"}, NameClaim: "email", GroupsClaim: "groups"}

// Check refuses wrong settings, without reaching the provider.
func (o ProviderOptions) Check() error {
	hasGroups := len(o.Viewers)+len(o.Reviewers)+len(o.Admins) > 0
	switch {
	case o.Issuer == "" && o.ClientID == "":
		return nil
	case !isSafeURL(o.Issuer) || !isSafeURL(o.RedirectURL):
		return errors.New("oidc.issuer and oidc.redirect_url must be https addresses, or http ones on loopback")
	case !strings.HasSuffix(o.RedirectURL, model.ConsoleCallbackPath):
		return fmt.Errorf("oidc.redirect_url must end in %s", model.ConsoleCallbackPath)
	case o.ClientID == "" || o.NameClaim == "" || o.GroupsClaim == "":
		return errors.New("oidc.client_id, oidc.name_claim and oidc.groups_claim must be set")
	case !hasGroups:
		return errors.New("nobody could sign in: name a group in oidc.viewers, oidc.reviewers or oidc.admins")
	}
	return nil
}

func isSafeURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return false
	}
	isLoopback := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	return address.Scheme == "https" || address.Scheme == "http" && isLoopback
}

// roleOf is the highest role that any of the groups has, or empty.
func (o ProviderOptions) roleOf(groups []string) model.Role {
	members := map[model.Role][]string{model.Viewer: o.Viewers, model.Reviewer: o.Reviewers, model.Admin: o.Admins}
	for _, role := range slices.Backward(model.Roles) {
		if slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(members[role], group) }) {
			return role
		}
	}
	return ""
}

// Provider signs people in by the authorization code flow. It first reaches the provider
// when someone signs in, so that a worker starts, and tokens work, while that is down.
type Provider struct {
	options    ProviderOptions
	log        zerolog.Logger
	discovered atomic.Pointer[oidc.Provider]
}

// NewProvider returns nil if the options, which must have been checked, name none.
func NewProvider(options ProviderOptions, log zerolog.Logger) *Provider {
	if options.Issuer == "" {
		return nil
	}
	return &Provider{options: options, log: log}
}

// IsSecure reports that people reach the console by TLS.
func (p *Provider) IsSecure() bool { return strings.HasPrefix(p.options.RedirectURL, "https:") }

// Attempt has the secrets that tie the provider's answer to the browser that asked. That browser keeps it meanwhile.
type Attempt struct{ State, Nonce, Verifier string }

// Begin returns the provider's address, to which the browser goes.
func (p *Provider) Begin(ctx context.Context) (address string, attempt Attempt, err error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return "", attempt, err
	}
	attempt = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	address = p.client(provider).AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier))
	return address, attempt, nil
}

// Finish trades the code that the browser has brought back for the person's name and role.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, state, code string) (model.Caller, error) {
	if attempt.State == "" || state != attempt.State {
		return model.Caller{}, model.Unauthenticated("that sign-in took too long, or began in another browser: start again")
	}
	provider, err := p.discover(ctx)
	if err != nil {
		return model.Caller{}, err
	}
	told, err := p.readClaims(withPatience(ctx), provider, attempt, code)
	if err != nil {
		p.log.Warn().Err(err).Msg("sign-in through the identity provider failed")
		return model.Caller{}, model.Unauthenticated("the identity provider did not confirm who you are: the worker's log has the cause")
	}
	return p.callerOf(told)
}

func withPatience(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerPatience})
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	provider, err := oidc.NewProvider(withPatience(ctx), p.options.Issuer)
	if err != nil {
		p.log.Warn().Err(err).Msg("cannot reach the identity provider")
		return nil, model.Unavailable("the identity provider does not answer: try again, or sign in with a token")
	}
	p.discovered.Store(provider)
	return provider, nil
}

func (p *Provider) client(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.options.ClientID, ClientSecret: p.options.ClientSecret, RedirectURL: p.options.RedirectURL,
		Endpoint: provider.Endpoint(), Scopes: append([]string{oidc.ScopeOpenID}, p.options.Scopes...),
	}
}

// claims are what the provider says of a person. Their names are the carrier's to choose.
type claims map[string]json.RawMessage

// readClaims takes those of the ID token. The standard lets a provider keep the name and groups for its UserInfo endpoint.
func (p *Provider) readClaims(ctx context.Context, provider *oidc.Provider, attempt Attempt, code string) (claims, error) {
	granted, err := p.client(provider).Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return nil, err
	}
	signed, _ := granted.Extra("id_token").(string) // A missing one fails the next step.
	identity, err := provider.Verifier(&oidc.Config{ClientID: p.options.ClientID}).Verify(ctx, signed)
	if err != nil {
		return nil, err
	}
	if identity.Nonce != attempt.Nonce {
		return nil, errors.New("the ID token answers another sign-in")
	}
	var told claims
	err = identity.Claims(&told)
	isComplete := told[p.options.NameClaim] != nil && told[p.options.GroupsClaim] != nil
	if err != nil || isComplete || provider.UserInfoEndpoint() == "" {
		return told, err
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(granted))
	if err != nil {
		return nil, err
	}
	if info.Subject != identity.Subject {
		return nil, errors.New("the UserInfo is about someone else than the ID token")
	}
	var all claims
	if err := info.Claims(&all); err != nil {
		return nil, err
	}
	maps.Copy(all, told)
	return all, nil
}

func (p *Provider) callerOf(told claims) (person model.Caller, err error) {
	if json.Unmarshal(told[p.options.NameClaim], &person.Name) != nil || person.Name == "" {
		return person, model.Unauthenticated("the identity provider gave no %s for you, and the audit trail needs it", p.options.NameClaim)
	}
	if p.options.NameClaim == "email" && strings.Trim(string(told["email_verified"]), `"`) == "false" {
		return person, model.Unauthenticated("the identity provider has not verified your email address")
	}
	// Some providers send a single group as text. A claim of any other shape gives no group.
	groups := make([]string, 1)
	if json.Unmarshal(told[p.options.GroupsClaim], &groups[0]) != nil {
		_ = json.Unmarshal(told[p.options.GroupsClaim], &groups)
	}
	person.Role = p.options.roleOf(slices.DeleteFunc(groups, func(group string) bool { return group == "" }))
	if person.Role == "" {
		return person, model.Unauthenticated("you are in no group that may use this console: ask an admin")
	}
	return person, nil
}
