package console

import "github.com/datacall/datacall/worker/model"

var answerWordings = map[model.AnswerState]stateWording{
	model.Waiting:        {toneWaiting, "", "No answer has come back."},
	model.Answered:       {toneGood, "", ""},
	model.AnsweredInPart: {toneWaiting, "", "Some of its values were rejected."},
	model.Outdated:       {toneWaiting, "", "The template has changed since."},
	model.AnswerDropped:  {toneQuiet, "", "Its values were dropped."},
}

type requestView struct{ model.ElementRequest }

// Overdue counts the recipients who are.
func (r requestView) Overdue() (count int64) {
	for _, recipient := range r.Recipients {
		if recipient.Overdue {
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
	return render(c, v, frame{Template: "requests", Title: "Templates", Section: "templates"}, requests)
}

func (c *console) showRequest(v *visit) error {
	list, err := c.Elements.Requests(v.ctx, v.by, v.request.PathValue("name"))
	if err != nil {
		return err
	}
	return render(c, v, frame{Template: "request", Title: list.Requests[0].Name, Section: "templates"}, requestView{list.Requests[0]})
}
