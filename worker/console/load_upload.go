package console

import (
	"errors"
	"strings"

	"github.com/datacall/datacall/sqlexec/changes"
	"github.com/datacall/datacall/worker/model"
)

// paramPrefix starts the name of the field for each of a feed's parameters.
const paramPrefix = "param."

func (c *console) uploadToFeed(v *visit) error {
	file, err := v.file()
	if err != nil {
		return err
	}
	options := model.FeedRun{Replace: v.text("replace")}
	options.ExpectCount, options.ExpectAmount = v.text("expect_count"), v.text("expect_amount")
	for field := range v.request.PostForm {
		if name, isParam := strings.CutPrefix(field, paramPrefix); isParam && v.text(field) != "" {
			options.Params = append(options.Params, name+"="+v.text(field))
		}
	}
	return v.goToRun(c.Feeds.Run(v.ctx, v.by, v.request.PathValue("name"), file, options))
}

// uploadCorrections is for a load that no feed made.
func (c *console) uploadCorrections(v *visit) error {
	file, err := v.file()
	if err != nil {
		return err
	}
	run, err := c.findRun(v)
	if err != nil {
		return err
	}
	mode := changes.Mode(v.text("mode"))
	if run.Action != "load" || len(run.Tables) == 0 || mode != "insert" && mode != "update" && mode != "upsert" {
		return errUnreadableForm
	}
	return v.goToRun(c.Loads.Load(v.ctx, v.by, run.Tables[0].Table, file, model.LoadOptions{Mode: mode}))
}

// goToRun also takes a run that failed, since its page says why.
func (v *visit) goToRun(run *model.LoadRun, err error) error {
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Run != 0 {
		return v.redirect(linkToRun(refusal.Run).String())
	}
	if err != nil {
		return err
	}
	return v.redirect(linkToRun(run.ID).String())
}
