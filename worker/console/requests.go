package console

import (
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/model"
)

var answerWordings = map[model.AnswerState]stateWording{
	model.Waiting:        {toneWaiting, "", "No answer has come back."},
	model.Answered:       {toneGood, "", ""},
	model.AnsweredInPart: {toneWaiting, "", "Some of its values were rejected."},
	model.Faulty:         {toneBad, "", "An answer came back, and none of its values could be taken."},
	model.Outdated:       {toneWaiting, "", "The template has changed since."},
	model.AnswerDropped:  {toneQuiet, "", "Its values were dropped."},
}

type requestView struct{ model.ElementRequest }

// Complete counts the answers that have no reject.
func (r requestView) Complete() int { return r.Answered - r.InPart }

// Faulty counts the recipients who have sent nothing that could be taken.
func (r requestView) Faulty() int {
	return r.count(func(recipient model.Recipient) bool { return recipient.State == model.Faulty })
}

// Overdue counts the recipients who are.
func (r requestView) Overdue() int {
	return r.count(func(recipient model.Recipient) bool { return recipient.Overdue })
}

func (r requestView) count(counts func(model.Recipient) bool) (count int) {
	for _, recipient := range r.Recipients {
		if counts(recipient) {
			count++
		}
	}
	return count
}

func (c *console) showRequests(v *visit) error {
	list, err := c.Elements.Requests(v.ctx, v.by, "")
	if err != nil {
		return err
	}
	var requests []requestView
	for _, request := range list.Requests {
		requests = append(requests, requestView{request})
	}
	return render(c, v, frame{Template: "requests", Title: "Templates", Section: "templates", Live: v.here()}, requests)
}

func (c *console) findRequest(v *visit) (requestView, error) {
	list, err := c.Elements.Requests(v.ctx, v.by, v.request.PathValue("name"))
	if err != nil {
		return requestView{}, err
	}
	return requestView{list.Requests[0]}, nil
}

type requestPage struct {
	requestView
	// Asked are the elements that any recipient was asked for.
	Asked []model.Element
}

func (c *console) showRequest(v *visit) (err error) {
	var page requestPage
	page.requestView, err = c.findRequest(v)
	if err != nil {
		return err
	}
	page.Asked, err = c.Elements.Asked(v.ctx, page.Name)
	if err != nil {
		return err
	}
	return render(c, v, frame{Template: "request", Title: page.Name, Section: "templates", Live: v.here()}, page)
}

type answerPage struct {
	Request requestView
	model.Recipient
	*model.AnswerDetail
}

func (c *console) showAnswer(v *visit) (err error) {
	var page answerPage
	page.Request, err = c.findRequest(v)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(page.Request.Recipients, func(r model.Recipient) bool { return r.Name == v.request.PathValue("recipient") })
	if at < 0 {
		return errNoSuchPage
	}
	page.Recipient = page.Request.Recipients[at]
	page.AnswerDetail, err = c.Elements.Answer(v.ctx, v.by, page.Request.Name, page.Recipient)
	if err != nil {
		return err
	}
	return render(c, v, frame{Template: "answer", Title: page.Name, Section: "templates"}, page)
}

func (c *console) downloadTemplate(v *visit) error {
	request, recipient := v.request.PathValue("name"), v.request.PathValue("recipient")
	return c.Elements.Template(v.ctx, v.by, request, recipient, tabular.XLSX, v.workbook(request+"-"+recipient))
}

// uploadAnswer leads to the request that the file itself names.
func (c *console) uploadAnswer(v *visit) error {
	file, err := v.file()
	if err != nil {
		return err
	}
	options := model.CollectOptions{Recipient: v.request.PathValue("recipient"), Force: v.text("force") != ""}
	collected, err := c.Elements.Collect(v.ctx, v.by, file, options)
	if err != nil {
		return err
	}
	return v.redirect(linkTo("templates", collected.Request, collected.Recipient).String())
}
