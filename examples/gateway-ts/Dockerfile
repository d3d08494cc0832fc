FROM busybox
RUN mkdir /www && echo "Hello from the shop" > /www/index.html
CMD ["sh", "-c", "httpd -f -p $PORT -h /www"]
