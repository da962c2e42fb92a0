package calls

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const (
	// maxVersions bounds what each change to a call must load.
	maxVersions = 1000
	// excerptBytes is how much of a refused message is kept.
	excerptBytes = 4 << 10
)

// inbound is a message from the node, whether pushed or fetched.
type inbound struct {
	subject, id string
	body        []byte
	signature   messages.CallSignature
	// version is known once the body has been decoded.
	version int
	// overtaken is the last version that messages still to come are known to cancel or replace.
	overtaken int
}

// Receive records a message from the node and acts on it. Once it returns nil
// the message is safe to acknowledge, even if it was refused. An error is the
// ledger's, and the message should come again.
func (s *Service) Receive(ctx context.Context, subject string, body []byte, signature messages.CallSignature) error {
	return ledger.OnceCompared(ctx, func() error { return s.receive(ctx, &inbound{subject: subject, body: body, signature: signature}) })
}

func (s *Service) receive(ctx context.Context, in *inbound) error {
	var kind messages.Inbound
	in.id, kind = s.subjects.ParseIn(in.subject)
	err := messages.CheckID("the call id", in.id)
	switch {
	case err != nil:
	case kind == messages.InboundCall:
		err = s.receiveCall(ctx, in)
	case kind == messages.InboundNotice:
		err = s.receiveNotice(ctx, in)
	default:
		err = messages.Refuse(messages.CodeUnknown, "the subject must end in .call or .notice")
	}
	if refusal, ok := errors.AsType[*messages.Refusal](err); ok {
		return s.refuse(ctx, in, refusal)
	}
	return err
}

func (in *inbound) checkID(named string) error {
	if named != in.id {
		return messages.Refuse(messages.CodeMalformed, "the message is about call %s, and its subject about %s", named, in.id)
	}
	return nil
}

// take records an accepted message, and lets edit act on its call. Where that
// is likely to be new, it is first tried as such, which needs one round trip.
func (s *Service) take(ctx context.Context, in *inbound, likelyNew bool, edit func(*call) error) error {
	err := s.ledger.Transact(ctx, func(tx *ledger.Tx) (err error) {
		if likelyNew {
			err = s.create(tx, in.id, edit)
		} else {
			tx.Queue(`INSERT INTO calls (id) VALUES ($1) ON CONFLICT DO NOTHING`, in.id)
			err = s.change(ctx, tx, in.id, edit)
		}
		tx.Queue(`INSERT INTO inbox (digest, subject) VALUES ($1, $2)
			ON CONFLICT (digest, subject) DO UPDATE SET (code, reason, excerpt) = (NULL, NULL, NULL) WHERE inbox.code = ANY ($3)`,
			messages.DigestOf(in.body), in.subject, codesOfSignatures)
		return err
	})
	if alreadyThere(err) {
		return s.take(ctx, in, false, edit)
	}
	return err
}

func (s *Service) refuse(ctx context.Context, in *inbound, refusal *messages.Refusal) error {
	digest := messages.DigestOf(in.body)
	subject := strings.Trim(fmt.Sprintf("%.300q", in.subject), `"`)
	addressable := messages.CheckID("", in.id) == nil
	err := s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`INSERT INTO inbox (digest, subject, code, reason, excerpt) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (digest, subject) DO UPDATE SET at = now()`,
			digest, subject, refusal.Code, refusal.Reason, in.body[:min(len(in.body), excerptBytes)])
		if addressable {
			s.announce(tx, messages.SignedEvent{Event: messages.Event{
				Org: s.config.Org, CallID: in.id, Kind: messages.EventRefusal, At: time.Now().UTC(),
				Version: in.version, Code: refusal.Code, Reason: refusal.Reason, Refused: digest,
			}})
		}
		return nil
	})
	if err == nil {
		s.metrics.refused.WithLabelValues(string(refusal.Code)).Inc()
		s.config.Log.Warn().Str("call", fmt.Sprintf("%.64s", in.id)).Str("subject", subject).Str("code", string(refusal.Code)).
			Str("reason", refusal.Reason).Msg("message refused")
	}
	return err
}

func (s *Service) receiveCall(ctx context.Context, in *inbound) error {
	var body messages.Call
	if err := messages.Decode(in.body, &body); err != nil {
		return err
	}
	in.version = body.Version
	if err := in.checkID(body.ID); err != nil {
		return err
	}
	if err := s.checkSigner(in); err != nil {
		return err
	}
	if err := checkArguments(&body); err != nil {
		return messages.Refuse(messages.CodeParams, "%v", err)
	}
	offered := *newVersion(&body)
	offered.SignerKey = in.signature.Key
	return s.take(ctx, in, body.Version == 1, func(c *call) error { return c.offer(ctx, new(offered), body.Version <= in.overtaken) })
}

// newVersion is a version as it arrives.
func newVersion(body *messages.Call) *version {
	v := &version{body: messages.Encode(body), bodyDigest: body.Digest(), CallSummary: model.CallSummary{
		Version: body.Version, State: messages.StateDraft,
		Name: body.Name, Requester: body.Requester, Jurisdiction: body.Jurisdiction, Line: body.Line,
	}}
	if !body.Deadline.IsZero() {
		v.Deadline = &body.Deadline
	}
	if body.Pattern != nil {
		v.State = messages.StateOffered
		v.approvalDigest = body.ApprovalDigest()
		v.patternDigest = body.Pattern.Digest()
	}
	return v
}

func checkArguments(body *messages.Call) error {
	if body.Pattern == nil {
		return nil
	}
	return script.CheckArguments(body.Pattern, body.Params)
}

// offer adds a version, and takes it as far as it can go without a person,
// unless it is about to be overtaken.
func (c *call) offer(ctx context.Context, v *version, overtaken bool) error {
	known := c.version(v.Version)
	switch {
	case known == nil && len(c.versions) >= maxVersions:
		return messages.Refuse(messages.CodeTooLarge, "call %s has %d versions, which is the limit", c.id, maxVersions)
	case known == nil:
		v.OfferedAt, v.ChangedAt = c.now, c.now
		c.addVersion(v)
		c.recordOffer(v)
	case known.bodyDigest == v.bodyDigest:
		if !c.takeSignature(known, v.SignerKey) || known.State != messages.StateOffered {
			return nil
		}
		v = known
	case known.bodyLost():
		if err := c.restoreBody(known, v); err != nil {
			return err
		}
		v = known
	default:
		return messages.Refuse(messages.CodeConflict,
			"version %d of call %s is already here with another body: publish it as a new version", v.Version, c.id)
	}
	if err := c.endOvertaken(); err != nil {
		return err
	}
	if overtaken || !v.State.Allows(messages.ActionCancel) {
		return nil
	}
	return c.takeUp(ctx, v)
}

func (c *call) recordOffer(v *version) {
	c.record(
		v,
		step{action: "offer", actor: model.ActorNode, note: c.signatureNote(v)},
		&messages.Event{Kind: messages.EventState, State: v.State},
	)
}

// takeUp starts on a version that is still wanted: policy approves it, or its reviewers are told.
func (c *call) takeUp(ctx context.Context, v *version) error {
	if v.Deadline != nil {
		c.tx.Schedule(ledger.Task{Kind: jobDeadline, Key: c.jobKey(v), Due: c.service.firstDeadlineCheck(*v.Deadline)})
	}
	if v.State == messages.StateOffered {
		ruled, err := c.askPolicy(ctx, messages.ActionApprove, v)
		if err != nil {
			return err
		}
		if ruled == policy.Open {
			return c.approve(v, model.ActorPolicy)
		}
		c.askForParse(v)
	}
	c.askForReview(v)
	return nil
}

// endOvertaken ends the unsent versions that the node has cancelled or replaced.
// A cancellation does not stop the correction of a result that was sent.
func (c *call) endOvertaken() error {
	for _, v := range c.versions {
		action := messages.ActionSupersede
		if v == c.version(0) {
			if v.Version > c.cancelledThrough || v.answered() {
				continue
			}
			action = messages.ActionCancel
		}
		if v.State.Allows(action) {
			if err := c.move(v, step{action: action, actor: model.ActorNode}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Refused lists the latest hundred refused messages.
func (s *Service) Refused(ctx context.Context) (*model.RefusedList, error) {
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT at, subject, digest, code, reason FROM inbox
		WHERE code IS NOT NULL ORDER BY at DESC LIMIT 100`)
	refused, err := pgx.CollectRows(rows, pgx.RowToStructByPos[model.RefusedMessage])
	return &model.RefusedList{Refused: refused}, err
}

// checkSigner refuses a call whose signature is wrong, or that lacks one which the policy requires.
func (s *Service) checkSigner(in *inbound) error {
	if err := in.signature.Check(s.config.Org, in.body); err != nil {
		return err
	}
	if rules := s.config.Policy; rules.RefuseUnsigned && rules.NameOf(in.signature.Key) == "" {
		return messages.Refuse(messages.CodeUnsigned, "this carrier takes only calls that are signed with a key that it has pinned")
	}
	return nil
}

// takeSignature gives a version the signature that a later copy of it has. A pinned key is never
// replaced, and replaces any other, so that a forger gains nothing by sending a copy first or last.
func (c *call) takeSignature(v *version, key string) (taken bool) {
	rules := c.service.config.Policy
	isBetter := rules.NameOf(v.SignerKey) == "" && rules.NameOf(key) != "" || v.SignerKey == "" && key != ""
	if !isBetter {
		return false
	}
	v.SignerKey, v.changed = key, true
	c.record(v, step{action: "sign", actor: model.ActorNode, note: c.signatureNote(v)}, nil)
	return true
}

// signatureNote is for the trail, which keeps the name that the key had then.
func (c *call) signatureNote(v *version) string {
	if v.SignerKey == "" {
		return ""
	}
	signed := model.CallSummary{SignerKey: v.SignerKey, SignedBy: c.service.config.Policy.NameOf(v.SignerKey)}
	return signed.Signature() + ": " + v.SignerKey
}
