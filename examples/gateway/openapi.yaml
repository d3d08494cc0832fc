swagger: "2.0"
info:
  title: shop
  version: 1.0.0
schemes: [https]
x-google-backend:
  address: ${backend}
paths:
  /:
    get:
      operationId: home
      responses:
        "200":
          description: The home page.
