package protocols

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// The gateway uses the memory of large requests and long answers again.
func TestLargeRequestsAtOnceKeepTheirOwnText(t *testing.T) {
	each(t, scope{modes: allModes}, func(c *caller) {
		c.gw.Model.Handle(func(r *sim.Request) sim.Step {
			return sim.Says(strings.TrimPrefix(r.Transcript()[0], "user: "))
		})
		var clients sync.WaitGroup
		for client := range 3 {
			clients.Go(func() {
				for round := range 2 {
					text := strings.Repeat(fmt.Sprint(client, round, strings.Repeat("x", 500)), 40+20*client+round)
					resp, err := c.client.Try(c.Context(), c.Request(gt.Request{User: text}))
					if err != nil || resp.Status != http.StatusOK || resp.Fold().Text != text {
						c.Errorf("client %d got another answer than its own in round %d: %v", client, round, err)
					}
				}
			})
		}
		clients.Wait()
	})
}

func TestAnImageIsEstimatedAsOnePictureInEveryPairing(t *testing.T) {
	data := png[:16] + strings.Repeat("A", 400_000)
	uncounted := spelled{
		`{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Hi"}}]}`,
		`{"type":"message","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn"}`,
		`{"id":"resp_1","status":"completed","output":[]}`,
	}
	each(t, scope{modes: whole}, func(c *caller) {
		r := gt.Request{Fields: c.conversation(spelled{
			`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + data + `"}}]}`,
			`{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + data + `"}}]}`,
			`{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,` + data + `"}]}`,
		})}
		resp, turns := c.post(c.Request(r).Body(), nil, jsonReply(200, uncounted.in(c.Provider)))
		contains(c, "the provider's request", turns[0].Body, data+`"`)
		if tokens := c.client.Generation(resp.Header.Get("X-Request-Id")).Get("attempts.0.prompt_tokens").Int(); tokens < 1600 || tokens > 1700 {
			c.Errorf("the prompt was taken for %d tokens, want a picture's 1,600 and a few more", tokens)
		}
	})
}
