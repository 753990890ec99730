"""What mmengine's Runner needs from us. No other package extends the Runner."""
