package proxy

// SpendDelayBudget acts as if other connections held all that the proxy may.
func (p *Proxy) SpendDelayBudget() { p.held.Add(sharedLimit) }
