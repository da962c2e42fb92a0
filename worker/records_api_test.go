package worker_test

import (
	"net/http"
	"testing"
)

func TestDeleteRefusesASecondQuery(t *testing.T) {
	c := newCarrier(t)
	request := get(http.NewRequestWithContext(t.Context(), http.MethodDelete,
		c.url+"/v1/tables/personal_auto_claim/records?where=cql.allRecords=1&where=id=1", nil))(t)
	request.Header.Set("Authorization", "Bearer "+c.config.Token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	response.Body.Close()
	equal(t, "status", response.StatusCode, http.StatusUnprocessableEntity)
}
