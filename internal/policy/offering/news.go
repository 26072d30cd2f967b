package offering

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// taintPatience is how long a Ready Node may keep pods away before its user is told.
const taintPatience = time.Minute

// About begins a notice about a server of the pool, with its type, its location and its price.
func (p *Pool) About(topic notice.Topic, s *server.Server, detail string) notice.Notice {
	node, _ := p.Project.Nodes.Find(&s.Server)
	price, _ := p.Project.Catalog.Price(s.Offering, s.IPv4.IsValid())
	return notice.Notice{
		Topic: topic, Pool: s.Pool, Server: s.Name, Node: node.Name, Detail: detail,
		Offering: s.Offering, Price: price, Currency: p.Project.Catalog.Prices.Currency,
	}
}

// Await follows a server that is known to have no Ready Node. ours is false if it may be a neighbour's.
func (p *Pool) Await(s *server.Server, ours bool, now time.Time) (news []notice.Notice) {
	s.Join.Advance(server.Awaited)
	if ours && p.overdue(s, now) {
		p.timedOut(s, now)
	}
	node, _ := p.Project.Nodes.Watched(s.ID)
	if s.ToldOfTaint || now.Sub(s.RegisteredAt) < taintPatience || now.Sub(node.Since) < taintPatience {
		return nil
	}
	if problem := p.TaintProblem(s, now); problem != "" {
		s.ToldOfTaint = true
		news = append(news, p.About(notice.NodeUnused, s, problem))
	}
	return news
}

// Judge sets the pool's phase by how long it has waited for a node, and returns the news of a change.
func (p *Pool) Judge(wait health.Wait, now time.Time) []notice.Notice {
	pods, before := p.Project.Pods, p.Health.Phase
	wait.ReadyTimeout = p.Spec.ReadyTimeout
	wait.Satisfied = wait.Satisfied || (pods.Began() && pods.Waiting() == 0 && p.Servers.Shortfall() <= 0)
	wait.Hopeful = !p.Health.WaitingSince.IsZero() && p.hopeful(now)
	if !p.Health.Judge(wait, now) {
		return nil
	}
	news := notice.Notice{Topic: notice.PoolChanged, Pool: p.Spec.Name, Detail: string(p.Health.Phase)}
	if p.Health.Phase == status.Unhealthy {
		news.Topic, news.Detail = notice.PoolUnhealthy, p.Diagnose(now)
	} else if before == status.Unhealthy {
		news.Topic, news.Detail = notice.PoolRecovered, "it is "+news.Detail+" again"
		if p.Health.Phase == status.Ready && p.Servers.Room() > 0 && p.BestThatCanGrow(now) == nil {
			news.Detail = "nothing waits for it any more, but it still cannot buy a server"
		}
	}
	return []notice.Notice{news}
}

// LimitNews reports each change in what keeps the pool from growing. groupOf gives the id of an offer's group.
func (p *Pool) LimitNews(groupOf func(*Offer) string, now time.Time) (news []notice.Notice) {
	why := p.whyCapped(now)
	if why != "" && !p.capped {
		news = append(news, notice.Notice{Topic: notice.CapReached, Pool: p.Spec.Name, Reason: status.CostCap, Detail: why})
	}
	p.capped = why != ""
	for _, o := range p.Offers {
		limit := p.Limit(o, now)
		if limit.Reason == o.toldLimit {
			continue
		}
		o.toldLimit = limit.Reason
		change := notice.Notice{Topic: notice.GroupLimited, Pool: p.Spec.Name, Group: groupOf(o), Reason: limit.Reason, Detail: limit.Message}
		if limit.Reason == "" {
			change.Topic = notice.GroupOpened
		} else if limit.Until.After(now) {
			change.Detail += "; for " + text.Duration(limit.Until.Sub(now))
		}
		news = append(news, change)
	}
	return news
}
