package console

import (
	"cmp"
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
	options := model.FeedRun{Replace: v.text("replace"), Params: v.feedParams()}
	options.ExpectCount, options.ExpectAmount = v.text("expect_count"), v.text("expect_amount")
	return v.goToRun(c.Feeds.Run(v.ctx, v.by, v.request.PathValue("name"), file, options))
}

func (v *visit) feedParams() (params []string) {
	for field := range v.request.PostForm {
		if name, isParam := strings.CutPrefix(field, paramPrefix); isParam && v.text(field) != "" {
			params = append(params, name+"="+v.text(field))
		}
	}
	return params
}

// uploadCorrections uses the settings of the run that it corrects. With others, the file's numbers and dates could mean something else.
func (c *console) uploadCorrections(v *visit) error {
	file, err := v.file()
	if err != nil {
		return err
	}
	run, err := c.findRun(v)
	if err != nil {
		return err
	}
	settings := cmp.Or(run.Settings, new(model.RunSettings))
	if run.Feed != "" {
		return v.goToRun(c.Feeds.Run(v.ctx, v.by, run.Feed, file, model.FeedRun{Params: v.feedParams(), Read: settings.Read}))
	}
	mode := changes.Mode(v.text("mode"))
	if run.Settings == nil || len(run.Tables) == 0 || mode != "insert" && mode != "update" && mode != "upsert" {
		return errUnreadableForm
	}
	options := model.LoadOptions{Mode: mode, Key: settings.Key, Ignore: settings.Ignore, Amount: settings.Amount, Read: settings.Read}
	return v.goToRun(c.Loads.Load(v.ctx, v.by, run.Tables[0].Table, file, options))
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
