package main

import "github.com/datacall/datacall/worker"

type workerCommand struct{}

func (*workerCommand) Run(a *app) error {
	log, err := a.logger()
	if err != nil {
		return err
	}
	w, err := worker.Open(a.ctx, a.config, log)
	if err != nil {
		return err
	}
	return w.Run(a.ctx)
}
