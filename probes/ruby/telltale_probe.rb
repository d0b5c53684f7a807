# frozen_string_literal: true

# Attaches Telltale's probe. `record` warns if it never does.
begin
  require File.expand_path('../ruby.so', __dir__) if RUBY_ENGINE == 'ruby'
rescue LoadError
  nil
end
