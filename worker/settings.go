package worker

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// ConfigError is a setting that is missing, unknown or wrong.
type ConfigError struct{ error }

func (e *ConfigError) Unwrap() error { return e.error }

const (
	variablePrefix   = "DATACALL_"
	maxSettingsBytes = 4 << 20
)

// LoadFile applies a YAML file. A value tagged !file is replaced by that file's content.
func (c *Config) LoadFile(path string) error {
	data, err := yamlfile.ReadFile(path, maxSettingsBytes)
	if err != nil {
		return &ConfigError{err}
	}
	if err := decodeYAML(data, c); err != nil {
		return &ConfigError{fmt.Errorf("%s: %w", path, err)}
	}
	return nil
}

// LoadEnvironment applies the variable of each setting, such as DATACALL_NATS_URL
// for nats.url, or the file that its _FILE twin names. An empty one counts as unset.
// It returns the other DATACALL_ variables, which may belong to another program.
func (c *Config) LoadEnvironment(environment []string) (unknown []string, err error) {
	keys := map[string]string{}
	for key := range c.settings() {
		keys[variableOf(key)] = key
	}
	for _, entry := range slices.Sorted(slices.Values(environment)) {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || value == "" {
			continue
		}
		key, known := keys[name]
		if !known {
			key, known = keys[strings.TrimSuffix(name, "_FILE")]
			if !known {
				unknown = append(unknown, name)
				continue
			}
			value, err = readSecret(value)
			if err != nil {
				return nil, &ConfigError{fmt.Errorf("%s: %w", name, err)}
			}
		}
		if err := c.Set(key, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return unknown, nil
}

// Set changes one setting. Text is taken as it is, and anything else as YAML.
func (c *Config) Set(key, value string) error {
	field, ok := c.settings()[key]
	if !ok {
		return &ConfigError{fmt.Errorf("there is no setting %q", key)}
	}
	if field.Kind() == reflect.String {
		field.SetString(value)
	} else if err := decodeYAML([]byte(value), field.Addr().Interface()); err != nil {
		return &ConfigError{fmt.Errorf("%s: %w", key, err)}
	}
	return nil
}

// settings maps each dotted key to its field.
func (c *Config) settings() map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	var walk func(prefix string, group reflect.Value)
	walk = func(prefix string, group reflect.Value) {
		for described, field := range group.Fields() {
			name, _, _ := strings.Cut(described.Tag.Get("yaml"), ",")
			switch {
			case !described.IsExported() || name == "-":
			case field.Kind() != reflect.Struct:
				fields[prefix+name] = field
			case name == "":
				walk(prefix, field)
			default:
				walk(prefix+name+".", field)
			}
		}
	}
	walk("", reflect.ValueOf(c).Elem())
	return fields
}

func variableOf(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func readSecret(path string) (string, error) {
	data, err := yamlfile.ReadFile(path, maxSettingsBytes)
	return strings.TrimSpace(string(data)), err
}

func decodeYAML(data []byte, into any) error {
	text, err := yamlfile.Text(data)
	if err != nil {
		return err
	}
	return yamlfile.DecodeIncluding(text, into, readSecret)
}
