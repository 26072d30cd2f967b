package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func TestOnlyARequestForThisFailureDeclaresANodeDead(t *testing.T) {
	failedAt := time.Date(2026, 1, 1, 12, 0, 0, 0, time.FixedZone("CET", 3600))
	down := model.Node{Readiness: model.WasReady, Since: failedAt}
	back := model.Node{Readiness: model.Ready, Since: failedAt.Add(time.Minute)}
	downAgain := model.Node{Readiness: model.WasReady, Since: failedAt.Add(time.Hour)}

	assert.Equal(t, "true", back.RequestValue())
	assert.Equal(t, "down since 2026-01-01T11:00:00Z", down.RequestValue())
	assert.Equal(t, model.DeclaredDead, down.ParseRequest(down.RequestValue()))
	assert.Equal(t, model.DrainRequested, back.ParseRequest(down.RequestValue()))
	assert.Equal(t, model.DrainRequested, downAgain.ParseRequest(down.RequestValue()))
	assert.Equal(t, model.DrainRequested, down.ParseRequest(" True "))
	assert.Equal(t, model.NotRequested, down.ParseRequest("false"))
}
