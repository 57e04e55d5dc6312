package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

var errLogin = errors.New("needs a login")

// Login takes a person through a server's OAuth, and stores the tokens in tokenDir for their owner alone. It calls
// visit with the address to open in a browser on this machine.
func Login(ctx context.Context, server Server, tokenDir string, visit func(url string)) error {
	server, err := server.expanded()
	if err != nil {
		return err
	}
	client, err := httpClient(server)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	replies := make(chan url.Values, 1)
	callback := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: callbackHandler(replies)}
	go callback.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer callback.Close()
	stored, done := &storedLogin{path: tokenPath(tokenDir, server.URL)}, false
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "whelk", RedirectURIs: []string{"http://" + listener.Addr().String() + "/callback"},
			GrantTypes: []string{"authorization_code", "refresh_token"}, TokenEndpointAuthMethod: "none",
		}},
		RequestRefreshToken: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			visit(args.URL)
			select {
			case reply := <-replies:
				if reply.Has("error") {
					return nil, fmt.Errorf("the login was refused: %q", reply.Get("error")+" "+reply.Get("error_description"))
				}
				return &auth.AuthorizationResult{Code: reply.Get("code"), State: reply.Get("state"), Iss: reply.Get("iss")}, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
		NewTokenSource: func(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			done = true
			return stored, stored.save(grant{config, token})
		},
	})
	if err != nil {
		return err
	}
	session, err := newClient(func() {}).Connect(ctx, &sdk.StreamableClientTransport{Endpoint: server.URL, HTTPClient: client, OAuthHandler: handler}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err = session.ListTools(ctx, nil); err == nil && !done {
		return errors.New("the server did not ask for a login")
	}
	return err
}

func callbackHandler(replies chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/callback" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "You can close this page and return to whelk.")
		select {
		case replies <- r.URL.Query():
		default:
		}
	}
}

// tokenPath depends on the URL, so that a token never goes to another server that takes the same name.
func tokenPath(dir, url string) string {
	return filepath.Join(dir, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(url))))
}

type grant struct {
	Config *oauth2.Config `json:"config"`
	Token  *oauth2.Token  `json:"token"`
}

// storedLogin reads its file at each use, since another process may have logged in or refreshed the token.
type storedLogin struct {
	path  string
	mutex sync.Mutex
}

func (s *storedLogin) TokenSource(context.Context) (oauth2.TokenSource, error) {
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return s, nil
}

func (s *storedLogin) Token() (*oauth2.Token, error) { return s.token("") }

// Authorize renews a token that the server has turned down.
func (s *storedLogin) Authorize(_ context.Context, request *http.Request, response *http.Response) error {
	_ = response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		return errors.New(response.Status)
	}
	_, err := s.token(request.Header.Get("Authorization"))
	return err
}

func (s *storedLogin) token(rejected string) (*oauth2.Token, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var g grant
	if text, err := os.ReadFile(s.path); err != nil || json.Unmarshal(text, &g) != nil || g.Config == nil || g.Token == nil {
		return nil, errLogin
	}
	if g.Token.Valid() && rejected != "Bearer "+g.Token.AccessToken {
		return g.Token, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	token, err := g.Config.TokenSource(ctx, &oauth2.Token{RefreshToken: g.Token.RefreshToken}).Token()
	if _, refused := errors.AsType[*oauth2.RetrieveError](err); refused || g.Token.RefreshToken == "" {
		return nil, errLogin
	} else if err != nil {
		return nil, err
	}
	return token, s.save(grant{g.Config, token})
}

func (s *storedLogin) save(g grant) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(s.path), "new-") // for its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it is gone once renamed
	if err := errors.Join(json.NewEncoder(file).Encode(g), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.path)
}
