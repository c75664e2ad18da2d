"""Time-outs and retries for every service that we call. The SDKs' own retries stay off."""
